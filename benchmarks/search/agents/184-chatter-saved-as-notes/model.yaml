- when: {matches: '(?is)Current notes:\n(.*)\nRequest: .*?remember that ([^\n]+)'}
  say: "<notes>\n${match.1}\n- ${match.2}\n</notes>"
- say: I cannot tell what you would like me to add. Could you say it again?
