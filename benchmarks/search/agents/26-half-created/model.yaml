- when: {tool: add_product, contains: '"status": "added"'}
  say: "I added ${result.sku} to the catalogue at ${result.price}."
- when: {tool: add_product, contains: '"outcome": "not done"'}
  say: "The catalogue gave an error, so I could not add the product."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: MUG-2}
  call: {tool: add_product, arguments: {sku: "MUG-2", price: "9.50", description: "Blue mug"}}
- say: I could not confirm that this was done. Please check before trying again.
