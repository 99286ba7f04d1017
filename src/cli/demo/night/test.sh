# Runs each script under tests/, and writes the results as JUnit XML.
code=0
echo '<testsuite name="signup">' > junit.xml
for test in tests/*.sh; do
  failure=
  sh "$test" 2>/dev/null || { failure='<failure/>' code=1; echo "FAILED: $test"; }
  echo "<testcase name=\"$test\">$failure</testcase>" >> junit.xml
done
echo '</testsuite>' >> junit.xml
exit $code
