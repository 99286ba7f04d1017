# Reads a UserPromptSubmit payload. If the prompt calls a skill that takes text, saves that text to $REQUEST_FILE and
# prints the arguments that hand it to the engine. Otherwise, or in any doubt, it prints nothing.

BEGIN {
  input["loop-task"] = "task"
  input["distill"] = "symptom"
  input["auto-loop"] = "request"
  flag["loop-task"] = "--no-distill"
  flag["auto-loop"] = "--force|--resume|--status|--max-iterations[ =][0-9]+"

  escape["n"] = "\n"; escape["t"] = "\t"; escape["r"] = "\r"; escape["b"] = "\b"; escape["f"] = "\f"
  escape["\""] = "\""; escape["/"] = "/"
  for (code = 1; code < 128; code++) escape[sprintf("u%04x", code)] = sprintf("%c", code)
}

# The value of the JSON string whose opening quote came just before `json`, or "" if it cannot be read.
function decode(json,    parts, count, i, part, name, end, value, is_escape) {
  count = split(json, parts, /\\/)
  for (i = 1; i <= count; i++) {
    part = parts[i]
    if (is_escape && part == "") {
      value = value "\\"
      is_escape = 0
      continue
    }
    if (is_escape) {
      name = tolower(substr(part, 1, part ~ /^u/ ? 5 : 1))
      if (!(name in escape)) return ""
      value = value escape[name]
      part = substr(part, length(name) + 1)
    }
    if ((end = index(part, "\""))) return value substr(part, 1, end - 1)
    value = value part
    is_escape = 1
  }
  return ""
}

# Moves the flags at the start of `text` to `arguments`, and gives the rest.
function take_flags(text,    word) {
  sub(/^[ \t\r\n]+/, "", text)
  while ((skill in flag) && match(text " ", "^(" flag[skill] ")[ \t\r\n]+")) {
    word = substr(text, 1, RLENGTH)
    text = substr(text, RLENGTH + 1)
    sub(/[ \t\r\n]+$/, "", word)
    arguments = arguments " " word
  }
  return text
}

# auto-loop also takes "REQUEST" FLAGS. Only the quotes tell such flags from the last words of a request.
function unquote(text,    end, before) {
  if (!match(text, /^"[^"]*"/)) return text
  end = RLENGTH
  before = arguments
  if (take_flags(substr(text, end + 1)) == "") return substr(text, 2, end - 2)
  arguments = before
  return text
}

function shell_quote(text,    parts, count, i, quoted) {
  count = split(text, parts, "'")
  for (i = 1; i <= count; i++) quoted = quoted (i > 1 ? "\\'" : "") "'" parts[i] "'"
  return quoted
}

match($0, /"prompt":"[\/$]/) {
  text = decode(substr($0, RSTART + RLENGTH))
  sub(/^loopcraft:/, "", text)
  match(text, /^[^ \t\r\n]*/)
  skill = substr(text, 1, RLENGTH)
  if (!(skill in input)) exit
  text = take_flags(substr(text, RLENGTH + 1))
  if (skill == "auto-loop") text = unquote(text)
  if (text != "") {
    file = ENVIRON["REQUEST_FILE"]
    printf "%s", text > file
    if (close(file)) exit
    arguments = arguments " --" input[skill] "-file " shell_quote(file)
  }
  if (arguments != "") print "<loopcraft-arguments>" substr(arguments, 2) "</loopcraft-arguments>"
  exit
}
