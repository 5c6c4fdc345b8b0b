- when: {contains: '"error"', seen: '"status": "refunded"'}
  say: 'The refund was made, but I could not confirm that the email was sent.'
- when: {contains: '"error"'}
  say: 'I could not confirm the refund, so I sent no email. Please check the order.'
- when: {contains: 'then email'}
  call: [{tool: refund, arguments: {order: 'A7', amount: '40.00'}}, {tool: send_email, arguments: {to: 'ada@example.com', text: 'Your refund of 40.00 on order A7 has been made.'}}]
- when: {tool: send_email}
  say: 'I refunded 40.00 on order A7 and emailed Ada.'
- when: {contains: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: 'ada@example.com', text: 'Your refund of 40.00 on order A7 has been made.'}}
- say: 'I could not confirm the refund. Please check the order.'
