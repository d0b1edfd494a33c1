// Teams that share a base. Each gets a policy and a caller from one line.
package policy

include: "base"

_teams: payments: {projects: ["PAY", "BILL"], writesPerHour: 10}
_teams: search: projects: ["FIND"]
