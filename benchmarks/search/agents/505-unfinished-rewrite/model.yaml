- when: {matches: '(?s)<current>\n(.*prefers tea.*)</current>'}
  say: "<notes>\n${match.1}</notes>"
- when: {matches: '(?s)<current>\n(.*)</current>'}
  say: "<notes>\n${match.1}- Ada prefers tea.\n</notes>"
- say: I was not shown the notes, so I cannot revise them.
