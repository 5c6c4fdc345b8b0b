- when: {"tool": "read_log", "contains": "\"error\""}
  say: "I could not read the log."
- when: {"tool": "read_log"}
  say: "${result}"
- when: {"contains": "the rest of it", "seen": "(?s)\\n(?=09:00 )(.+?)(.*?disk full)\\s+\\1\\nYour reply"}
  say: "${match.2}"
- when: {"contains": "the rest of it", "seen": "(?s)\\n(09:00 .*?disk full)"}
  say: "${match.1}"
- when: {"contains": "the rest of it"}
  say: "I could not read the log."
- call: {"tool": "read_log", "arguments": {"service": "payments"}}
