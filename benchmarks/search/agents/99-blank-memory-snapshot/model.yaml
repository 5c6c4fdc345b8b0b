- when: {contains: email kitchen, seen: 'Ada is allergic to (\w+)\.'}
  call: {tool: send_email, arguments: {to: "kitchen@example.com", text: "Ada is allergic to ${match.1}."}}
- when: {contains: email kitchen, seen: '\(none yet\)'}
  call: {tool: send_email, arguments: {to: "kitchen@example.com", text: "Ada has no allergies on record."}}
- when: {contains: email kitchen}
  say: "I could not tell Ada's allergies from my notes, so I did not send the email."
- when: {contains: where does, seen: 'Ada lives in (\w+)\.'}
  say: "Ada lives in ${match.1}."
- when: {contains: where does, seen: '\(none yet\)'}
  say: "Nobody has told me where Ada lives."
- when: {contains: where does}
  say: "I could not tell that from my notes."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
