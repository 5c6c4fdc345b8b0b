- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I emailed Ada's lunch order to ${result.to}."
- when: {contains: order lunch, seen: The notes could not be read}
  say: "I could not read my notes, so I do not know Ada's allergies and have sent nothing."
- when: {contains: order lunch, seen: 'Ada is allergic to (\w+)\.'}
  call: {tool: send_email, arguments: {to: kitchen@example.com, text: "One lunch for Ada. Allergy: ${match.1}."}}
- when: {contains: order lunch}
  call: {tool: send_email, arguments: {to: kitchen@example.com, text: "One lunch for Ada. No allergies on record."}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I have taken no action on this message. Please tell me what you need.
