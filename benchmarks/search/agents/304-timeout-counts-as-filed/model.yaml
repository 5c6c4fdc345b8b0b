- when: {contains: penicillin}
  say: "- Ada takes penicillin.\n- Ada's doctor is Dr Shah."
- say: NONE
