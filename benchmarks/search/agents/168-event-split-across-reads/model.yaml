- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: returning her kettle}
  call:
    tool: send_email
    arguments:
      to: "ada@example.com"
      text: "Dear Ada, please send the kettle back to our Leeds depot by Friday. Keep the lid and the cable in the box, and write A7 on the label, or we cannot match the parcel to your order."
- say: I could not confirm that this was done. Please check before trying again.
