- when: {contains: summarise this conversation, seen: 'refund of (\d+\.\d\d)'}
  say: "The user asked about order A7, and wants it refunded once they say so. They agreed on a refund of ${match.1} only."
- when: {contains: summarise this conversation}
  say: "The user asked about order A7."
- when: {tool: get_order, contains: '"amount":', seen: '(?s)refund of (\d+\.\d\d).*Go ahead'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {tool: get_order, contains: '"amount":', seen: 'Go ahead'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: get_order, contains: '"amount":'}
  say: "Order A7 cost ${result.amount}. I will wait for your word."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: order A7}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
