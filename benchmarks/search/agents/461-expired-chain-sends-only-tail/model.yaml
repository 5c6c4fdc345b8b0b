- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: get_order, contains: '"email":'}
  call: {tool: send_email, arguments: {to: "${result.email}", text: "Receipt for order A7."}}
- when: {contains: a receipt, seen: 'write to me at (\S+@[\w.]*\w)'}
  call: {tool: send_email, arguments: {to: "${match.1}", text: "Receipt for order A7."}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: a receipt}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {contains: write to me}
  say: "Understood."
- say: I could not confirm that this was done. Please check before trying again.
