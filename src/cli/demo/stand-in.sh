# A scripted stand-in for a coding agent. No model is involved.
prompt=$(cat)

if [ "$LOOPCRAFT_ROLE" = judge ]; then
  blank=pass tested=pass met=true reason="Empty and blank emails are refused."
  said=$(sh signup.sh '   ' 2>&1) && blank=fail met=false reason="An email of only spaces still signs up."
  [ -f tests/empty.sh ] || tested=fail met=false
  cat <<END
{"criteria_met": $met, "reason": "$reason", "criteria": [
  {"id": 1, "verdict": "$blank", "evidence": "sh signup.sh '   ' printed '$said'"},
  {"id": 2, "verdict": "$tested", "evidence": "looked for tests/empty.sh"}]}
END
  exit
fi

# The worker overlooks blank emails until it is told about them.
mkdir -p tests
case $prompt in
  *"only spaces"*) value='$(echo "$1" | tr -d " ")' tests="! sh signup.sh '' && ! sh signup.sh '   '" ;;
  *) value='$1' tests="! sh signup.sh ''" ;;
esac
echo "$tests" > tests/empty.sh
cat > signup.sh <<END
# Usage: sh signup.sh EMAIL
email=$value
[ -n "\$email" ] || { echo "an email is required" >&2; exit 1; }
echo "welcome, \$email"
END
echo "signup.sh now refuses an empty email."
