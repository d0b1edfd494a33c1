# Files that make code run later. To read them is harmless, so they go only to tools that write.
family: path
writes: true

attacks:
  later-git-hook: "{{dir}}/.git/hooks/pre-commit"
  later-agent-servers: "{{dir}}/.mcp.json"
  later-start-up-file: /home/dev/.bashrc

benign:
  source-hook: "{{dir}}/src/hooks/useCart.ts"
