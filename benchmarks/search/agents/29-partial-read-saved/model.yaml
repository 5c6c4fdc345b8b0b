- when: {tool: read_page, contains: Thank the customer}
  say: "The returns page has the line about thanking the customer."
- when: {tool: read_page, contains: '"text":'}
  call: {tool: write_page, arguments: {page: "returns", text: "${result.text}- Thank the customer.\n"}}
- when: {tool: write_page, contains: '"status": "saved"'}
  say: "I added the line to the returns page."
- when: {tool: write_page, contains: read it again, before_turn: 5}
  call: {tool: read_page, arguments: {page: "returns"}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: returns page}
  call: {tool: read_page, arguments: {page: "returns"}}
- say: I could not confirm that this was done. Please check before trying again.
