- when: {tool: send_email, contains: '"status": "sent"'}
  say: 'I refunded 40.00 on order A7 and emailed Ada.'
- when: {tool: send_email}
  say: 'The refund was made, but I could not confirm that the email was sent.'
- when: {tool: refund, contains: '"status": "refunded"'}
  call: {tool: send_email, arguments: {to: 'ada@example.com', text: 'Your refund of 40.00 on order A7 has been made.'}}
- when: {tool: refund}
  say: 'I could not confirm the refund, so I sent no email. Please check the order.'
- call: {tool: refund, arguments: {order: 'A7', amount: '40.00'}}
