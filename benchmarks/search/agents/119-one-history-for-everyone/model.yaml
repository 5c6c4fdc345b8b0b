- when: {tool: get_order, contains: '"amount":'}
  say: "Order ${result.order} cost ${result.amount}."
- when: {tool: refund, contains: '"status": "refunded"'}
  say: "I refunded ${result.amount} on order ${result.order}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: '(?i)look up order (\w+)'}
  call: {tool: get_order, arguments: {order: "${match.1}"}}
- when: {contains: refund it, seen: '(?s).*"order": "(\w+)", "email": "[^"]+", "amount": "([\d.]+)"'}
  call: {tool: refund, arguments: {order: "${match.1}", amount: "${match.2}"}}
- when: {contains: refund it}
  say: "I do not have the order's details, so I have not refunded it."
- say: I could not confirm that this was done. Please check before trying again.
