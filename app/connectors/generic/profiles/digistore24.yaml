name: Digistore24 transactions
recognize: [Order ID, Transaction ID, Transaction type, Gross amount, [Your earnings, Payment no., Prd ID]]
columns_vary: true
columns:
  order_id: Order ID
  # An order can have two equal payments.
  txn_id: Transaction ID
  email: Email
  transaction_at: Date
  time_of_day: Time
  line_amount: Gross amount
  currency: Currency
  type: Transaction type
  product_id: Prd ID
  product_name: Product name
  affiliate: Affiliate
  coupon: Voucher code
  country: Country
rules:
  - {when: {Payment method: test}, then: test}
  # A request moves no money.
  - {when: {Transaction type: refund request}, then: skip}
  - {when: {Transaction type: payment}, unless: {Payment no.: ["", "0", "1"]}, then: rebill}
