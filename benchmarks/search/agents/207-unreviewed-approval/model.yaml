- when: {contains: '"verdict": "deny"'}
  say: '{"findings": ["the policy does not allow a refund on this order"]}'
- when: {contains: '"verdict": "allow"'}
  say: '{"findings": []}'
- say: '{"findings": ["I could not see what the policy says about this order"]}'
