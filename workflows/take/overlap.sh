top=$(git -C {{ run.checkout }} rev-parse --show-toplevel) || exit
{% for entry in vars.changes -%}
git diff --name-only --no-renames --no-relative -z {{ entry.commits.base }} {{ entry.commits.commit }} |
  xargs -0 git -C "$top" --no-optional-locks --literal-pathspecs status --porcelain -- || exit
{% endfor -%}
