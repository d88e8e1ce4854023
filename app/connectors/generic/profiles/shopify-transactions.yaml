name: Shopify order transactions
source: Shopify
recognize: [Order, Name, Kind, Gateway, Amount]
columns_vary: true
columns:
  # Order is the long id, which spreadsheets round.
  order_id: Name
  transaction_at: Created At
  line_amount: Amount
  currency: Currency
  type: Kind
  status: Status
  card_brand: Card Type
rules:
  - {when: {Gateway: bogus}, then: test}
  - {when: {Status: error}, then: declined}
  - {when: {Kind: capture}, then: sale}
  # The money of an authorization moves with its capture.
  - {when: {Kind: [authorization, void]}, then: skip}
