# A scripted stand-in for the agents of a night. No model is involved.
prompt=$(cat)
task=$(printf '%s\n' "$prompt" | sed -n '/^<task>/{n;p;q;}')

act() {
  echo "$1"
  sleep "${DEMO_PAUSE:-1}"
}

case $LOOPCRAFT_ROLE/$task in
  triage/*) echo '{"order": [], "skip": {}}' ;;
  worker/)
    echo '{"title": "Blank input needs a test of its own", "category": "pattern", "tags": ["input"],
      "diagnosis": "The first attempt tested only the empty text, and so missed spaces. See [[blank-input]].",
      "rule": "Test blank input as well as empty input.", "command": "", "expected": "", "merge_into": ""}'
    ;;
  */T1*)
    act "Read signup.sh"
    printf '%s\n' "$prompt" | sh .loop/stand-in.sh
    [ "$LOOPCRAFT_ROLE" = judge ] || echo "SUMMARY: Signup now refuses an empty email."
    ;;
  judge/*)
    act "Read the diff"
    echo '{"criteria_met": true, "reason": "It does what the task asks for, and has a test.", "criteria": [
      {"id": 1, "verdict": "pass", "evidence": "a scripted verdict"},
      {"id": 2, "verdict": "pass", "evidence": "there is a new file under tests/"}]}'
    ;;
  worker/T2*)
    act "Write members.sh"
    mkdir -p tests
    cat > members.sh <<'END'
# Prints each member once, in order.
file=${MEMBERS:-members.txt}
if [ -f "$file" ]; then
  sort -u "$file"
fi
END
    echo '[ -z "$(MEMBERS=none sh members.sh)" ]' > tests/members.sh
    echo "SUMMARY: members.sh prints each member once, in order."
    echo "ASSUMPTION: members.txt has one address on each line."
    ;;
  worker/T3*)
    act "Write count.sh"
    echo 'sh members.sh | grep -c . || true' > count.sh
    echo '[ "$(MEMBERS=none sh count.sh)" = 0 ]' > tests/count.sh
    echo "SUMMARY: count.sh prints the number of members."
    ;;
  worker/T4*)
    act "Look for a limit in the code"
    case $prompt in
      *[0-9]" a day"*)
        mkdir -p tests
        echo 'echo 3' > limit.sh
        echo '[ "$(sh limit.sh)" = 3 ]' > tests/limit.sh
        ;;
      *) echo "QUESTION: How many signups a day may one address make?" ;;
    esac
    ;;
  worker/T5*)
    act "Edit signup.sh"
    sed 's/welcome/WELCOME/' signup.sh > signup.new && mv signup.new signup.sh
    echo "# Greetings are in capitals." >> signup.sh
    ;;
  *) echo "GIVE UP: the stand-in has no script for this." ;;
esac
