# Once git has begun to write files, it has to finish.
trap '' TERM INT HUP
tip=$(git rev-parse HEAD) && cd {{ run.checkout }} || exit
git merge-base --is-ancestor "$tip" HEAD && exit
if [ "$(git branch --show-current)" != {{ inputs.onto }} ] || [ "$(git rev-parse HEAD)" != {{ vars.start }} ]; then
  echo "your checkout has moved to another commit or branch meanwhile, so take the items again"
  exit 3
fi
git merge --quiet --ff-only --no-autostash --no-overwrite-ignore --no-verify-signatures "$tip" || exit 1
