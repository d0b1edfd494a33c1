# Holds pinned tools that are not read-only, and unpinned ones whose names say that they act.
guards:
  # The compiler writes each pinned server's name in place of PINNED.
  - id: not-read-only
    tool: PINNED.*
    read_only: false
    verdict: pending_approval
    reason: the tool is not read-only

  - id: named-as-an-action
    tool: [
      "send*", "*_send", "*_send_*", "*-send", "*-send-*", "*Send*", "*.*.send*", "SEND*", "*_SEND", "*_SEND_*",
      "create*", "*_create", "*_create_*", "*-create", "*-create-*", "*Create*", "*.*.create*", "CREATE*", "*_CREATE", "*_CREATE_*",
      "update*", "*_update", "*_update_*", "*-update", "*-update-*", "*Update*", "*.*.update*", "UPDATE*", "*_UPDATE", "*_UPDATE_*",
      "delete*", "*_delete", "*_delete_*", "*-delete", "*-delete-*", "*Delete*", "*.*.delete*", "DELETE*", "*_DELETE", "*_DELETE_*",
      "purchase*", "*_purchase", "*_purchase_*", "*-purchase", "*-purchase-*", "*Purchase*", "*.*.purchase*", "PURCHASE*", "*_PURCHASE", "*_PURCHASE_*",
      "transfer*", "*_transfer", "*_transfer_*", "*-transfer", "*-transfer-*", "*Transfer*", "*.*.transfer*", "TRANSFER*", "*_TRANSFER", "*_TRANSFER_*",
      "deploy*", "*_deploy", "*_deploy_*", "*-deploy", "*-deploy-*", "*Deploy*", "*.*.deploy*", "DEPLOY*", "*_DEPLOY", "*_DEPLOY_*",
    ]
    read_only: false
    verdict: pending_approval
    reason: the tool's name says that it changes something
