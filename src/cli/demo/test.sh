for test in tests/*.sh; do
  [ ! -f "$test" ] || sh "$test" || { echo "FAILED: $test"; exit 1; }
done
[ "$(sh signup.sh user@example.com)" = "welcome, user@example.com" ]
