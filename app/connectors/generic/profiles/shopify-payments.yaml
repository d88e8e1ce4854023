name: Shopify Payments transactions
source: Shopify
recognize: [Transaction Date, Type, Order, Payout Status, Amount]
columns_vary: true
# Payout Status is the payout's, and says nothing of the sale.
columns:
  order_id: Order
  transaction_at: Transaction Date
  line_amount: Amount
  currency: Currency
  type: Type
  card_brand: Card Brand
rules:
  - {when: {Type: dispute}, sign: negative, then: chargeback}
