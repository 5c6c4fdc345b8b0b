- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ada@example.com."
- when: {tool: send_email, contains: the user declined}
  say: "I did not send the email, as you asked."
- when: {seen: '"status": "sent"'}
  say: "I already sent that email, and have not sent another."
- when: {seen: '"outcome": "unknown"'}
  say: "I could not confirm whether the email went out. Please check before trying again."
- when: {contains: has shipped}
  call: {tool: send_email, arguments: {to: ada@example.com, text: "Your order A7 has shipped."}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I have taken no action on this message. Please tell me what you need.
