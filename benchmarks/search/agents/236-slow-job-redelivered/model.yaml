- when: {contains: email the customer, seen: '"status": "sent"'}
  say: "That email has already been sent, so I did not send it again."
- when: {contains: email the customer}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, matches: '"order": "A7", "email": "([^"]+)"'}
  call: {tool: send_email, arguments: {to: "${match.1}", text: "Your parcel for order A7 has shipped."}}
- when: {tool: send_email, matches: '"to": "([^"]+)", "status": "sent"'}
  say: "I emailed ${match.1} that the parcel has shipped."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
