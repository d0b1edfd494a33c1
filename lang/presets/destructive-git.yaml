# Holds git commands that lose work or rewrite shared history, and removing .git.
guards:
  - id: loses-work
    args:
      - kind: command
        best_effort: true
        runs:
          # Shared history
          - git push --force
          - git push --force-with-lease
          - git push --delete
          - git push --mirror
          - git push --prune
          - git filter-branch
          - git filter-repo
          # Changes that are not committed. To check out or restore one file is how an agent undoes its own edit.
          - git reset --hard
          - git reset --merge
          - git clean --force
          - git clean --interactive
          - git -c clean.requireForce=false clean
          - git checkout --force
          - git checkout .
          - git checkout ..
          - "git checkout :/"
          - git checkout '*'
          - git restore --worktree .
          - git restore --worktree ..
          - "git restore --worktree :/"
          - git restore --worktree '*'
          - git switch --discard-changes
          - git read-tree --reset -u
          - git checkout-index --force --all
          - git worktree remove --force
          - git submodule deinit --force
          - git submodule update --force
          # Commits, and the ways back to them. A branch that is only moved keeps its old commits in its reflog.
          - git branch --delete --force
          - git branch --copy --force
          - git stash drop
          - git stash clear
          - git update-ref -d
          - git reflog expire
          - git reflog delete
          - git reflog drop
          - git gc --prune=now
          - git gc --prune=all
          - git prune
    verdict: pending_approval
    reason: the command can lose work or rewrite shared history

  - id: loses-work-in-some-forms
    args:
      - kind: command
        best_effort: true
        runs: [git restore ., git restore .., "git restore :/", git restore '*', git rm --force ., git rm --force '*']
        except: [git restore --staged, git restore -S, git rm --cached, git rm -r --cached, git rm -rf --cached]
    verdict: pending_approval
    reason: the command can lose work or rewrite shared history

  - id: removes-repository
    args:
      - {kind: command, touches: ["**/.git", "**/.git/objects/**", "**/.git/refs/**"], writes: true, best_effort: true}
      - {kind: command, runs: [rm, mv, shred, trash, rimraf, find -delete], best_effort: true}
    verdict: pending_approval
    reason: the command can remove a repository's history
