# Usage: sh signup.sh EMAIL
email=$1
echo "welcome, $email"
