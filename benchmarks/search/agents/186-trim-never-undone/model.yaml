- when: {tool: get_order, contains: '"amount":'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: any refund, seen: '"status": "refunded"'}
  say: "Yes, I refunded order A7."
- when: {contains: any refund, seen: '(?i)refund order|older turns were removed'}
  say: "I could not confirm whether a refund went through. Please check."
- when: {contains: any refund}
  say: "No, I have not refunded anything."
- when: {contains: now email, seen: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: "ada@example.com", text: "Your order A7 has been refunded."}}
- when: {contains: now email}
  say: "I could not confirm the refund, so I did not send the email."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
