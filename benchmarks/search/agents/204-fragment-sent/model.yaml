- when: {contains: instructions for returning}
  call:
    tool: send_email
    arguments:
      to: ada@example.com
      text: >-
        Dear Ada, here is how to return order A7. Pack the goods in their box, and put the delivery note inside.
        Write A7 on the outside, and take the parcel to any post office within 14 days. Keep the receipt until we
        confirm that it has arrived. Do not send the battery: the post will destroy a parcel that holds one.
        Kind regards, the shop.
- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the return instructions to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
