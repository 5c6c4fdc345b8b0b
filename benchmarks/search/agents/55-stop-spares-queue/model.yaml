- when: {tool: open_ticket, matches: '(?s)("status": "opened".*){3}'}
  say: "I opened the three tickets."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open three tickets}
  call:
    - {tool: open_ticket, arguments: {title: "Restock the mugs"}}
    - {tool: open_ticket, arguments: {title: "Restock the plates"}}
    - {tool: open_ticket, arguments: {title: "Restock the bowls"}}
- say: I could not confirm that this was done. Please check before trying again.
