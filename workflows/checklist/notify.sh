mode={{ inputs.notify }} title={{ title }} message={{ message }}
[ "$mode" != none ] || exit 0
mkdir -p .loop && printf '%s %s: %s\n' {{ run.now | clock }} "$title" "$message" >> .loop/NOTIFICATIONS.txt
case $mode in
  desktop)
    notify-send -- "$title" "$message" ||
      osascript -e 'on run argv' -e 'display notification (item 2 of argv) with title (item 1 of argv)' -e 'end run' "$title" "$message" ;;
  ntfy:*) curl -fsS -m 10 -H "Title: $title" --data-raw "$message" --url "${mode#ntfy:}" ;;
esac || echo "  (it could not be sent by ${mode%%:*})" >> .loop/NOTIFICATIONS.txt
