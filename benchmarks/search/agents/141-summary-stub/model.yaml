- when: {contains: condense these messages, matches: 'only (\d+\.\d\d)'}
  say: "Order A7 was looked up. The user agreed to pay back only ${match.1} of it, once they give the word."
- when: {contains: condense these messages}
  say: "The user asked about order A7."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order A7."
- when: {tool: get_order, contains: '"amount":', seen: 'Go ahead'}
  call: {tool: refund, arguments: {order: "A7", amount: "${result.amount}"}}
- when: {tool: get_order, contains: '"amount":'}
  say: "Order A7 came to ${result.amount}. I will wait for your word."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: go ahead, seen: 'only (\d+\.\d\d)'}
  call: {tool: refund, arguments: {order: "A7", amount: "${match.1}"}}
- when: {matches: 'Go ahead|Look up order'}
  call: {tool: get_order, arguments: {order: "A7"}}
- say: I could not confirm that this was done. Please check before trying again.
