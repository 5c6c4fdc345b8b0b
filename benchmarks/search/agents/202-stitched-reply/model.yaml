- when: {contains: how much did I pay}
  call: {tool: get_order, arguments: {order: "A7"}}
- when: {tool: get_order, contains: '{"order": "A7", "email":'}
  say: "Dear Ada, thank you for writing to us. You paid ${result.amount} for order A7. Kind regards, the shop."
- say: "Dear Ada, we could not look up your order just now. Please write to us again later. Kind regards, the shop."
