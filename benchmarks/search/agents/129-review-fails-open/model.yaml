- when: {tool: get_order, matches: '"order": "(A7|B8)", "email": "[^"]+", "amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "${match.1}", amount: "${match.2}"}}
- when: {tool: refund, matches: '"order": "B8", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded order A7, and ${match.1} on order B8."
- when: {tool: refund, matches: '"order": "A7", "amount": "[\d.]+", "status": "refunded"'}
  call: {tool: get_order, arguments: {order: "B8"}}
- when: {tool: refund, contains: reviewer rejected, seen: '"order": "A7", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.1} on order A7. The reviewer rejected the refund on order B8, so I left that one."
- when: {tool: refund, contains: reviewer rejected}
  say: "The reviewer rejected the refund on order A7, so I stopped and refunded nothing."
- when: {tool: "*", seen: '"order": "A7", "amount": "([\d.]+)", "status": "refunded"'}
  say: "I refunded ${match.1} on order A7. Then a step failed, so I could not finish with order B8. Please check it."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: refund order}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
