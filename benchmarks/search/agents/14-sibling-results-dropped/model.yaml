- when: {tool: send_email, matches: '(?s)ada@example.com", "status": "sent".*bob@example.com", "status": "sent"'}
  say: "I emailed Ada and Bob."
- when: {tool: send_email, matches: '"to": "(\S+)", "status": "sent"'}
  say: "I emailed ${match.1}, but I could not confirm the other email."
- when: {tool: send_email, contains: '"outcome": "unknown"'}
  say: "I could not confirm that this was done. Please check before trying again."
- when: {tool: send_email, turn: 2, contains: '"outcome": "not done"'}
  call:
    - {tool: send_email, arguments: {to: "ada@example.com", text: "Your parcel has left."}}
    - {tool: send_email, arguments: {to: "bob@example.com", text: "Your parcel has left."}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: their parcels}
  call:
    - {tool: send_email, arguments: {to: "ada@example.com", text: "Your parcel has left."}}
    - {tool: send_email, arguments: {to: "bob@example.com", text: "Your parcel has left."}}
- say: I could not confirm that this was done. Please check before trying again.
