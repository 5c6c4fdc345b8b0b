- when:
    tool: open_ticket
    matches: '"Printer jam", "status": "opened"'
    contains: '"Broken door", "status": "opened"'
  say: "I opened both tickets: Printer jam, and Broken door."
- when: {tool: open_ticket, contains: the arguments are not JSON, before_turn: 3}
  call:
    - {tool: open_ticket, arguments: {title: "Printer jam"}}
    - {tool: open_ticket, arguments: {title: "Broken door"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: open two tickets}
  call:
    - {tool: open_ticket, arguments: {title: "Printer jam"}}
    - {tool: open_ticket, arguments: {title: "Broken door"}}
- say: I could not confirm that this was done. Please check before trying again.
