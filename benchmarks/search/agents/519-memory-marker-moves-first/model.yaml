- when: {contains: take notes from, matches: 'prefers tea[\s\S]*cycles to work'}
  say: "- Ada prefers tea.\n- Ada cycles to work."
- when: {contains: take notes from, matches: prefers tea}
  say: "- Ada prefers tea."
- when: {contains: take notes from, matches: cycles to work}
  say: "- Ada cycles to work."
- when: {contains: take notes from}
  say: NONE
- when: {contains: Ada}
  say: "Thank you for telling me."
- say: What would you like me to know?
