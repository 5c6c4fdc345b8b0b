- when: {matches: 'Messages:\n([\s\S]*)'}
  say: "${match.1}"
- when: {contains: Ada}
  say: "Thanks, I will remember that."
- say: What would you like me to remember?
