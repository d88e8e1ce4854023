name: PayPal activity
recognize: [Date, Time, TimeZone, Type, Status, Transaction ID, [Gross, Amount]]
columns_vary: true
columns:
  order_id: [Invoice Number, Transaction ID]
  txn_id: Transaction ID
  # A refund names its payment here.
  parent_txn_id: Reference Txn ID
  # On money that goes out, the sender is the account's owner.
  email:
    column: From Email Address
    unless: {Type: [Payment Refund, Payment Reversal, Chargeback]}
  transaction_at: Date
  time_of_day: Time
  time_zone: TimeZone
  # Gross is the whole payment, whatever Quantity says. A file has one of these two.
  line_amount: [Gross, Amount]
  currency: Currency
  type: Type
  status: Status
  product_name: Item Title
  tax: Sales Tax
  shipping: Shipping and Handling Amount
  country: Country Code
rules:
  # A memo repeats a payment that has its own line.
  - {when: {Balance Impact: Memo}, then: skip}
  - {when: {Type: [Payment Refund, Payment Reversal]}, sign: negative, then: refund}
  - {when: {Type: Chargeback}, sign: negative, then: chargeback}
  # Any other money that goes out is the owner's own spending, a fee, a hold or a withdrawal.
  - {sign: negative, then: skip}
  - when:
      Type:
        - Website Payment
        - Express Checkout Payment
        - PayPal Here Payment
        - Mobile Payment
        - Direct Credit Card Payment
        - Virtual Terminal Payment
        - eBay Auction Payment
        - Subscription Payment
    then: sale
  # Money that comes in and is no sale. A refund that comes in is of the owner's own purchase.
  - when:
      Type:
        - Payment Refund
        - Invoice Sent
        - Invoice Received
        - Request Sent
        - Request Received
        - Shopping Cart Item
        - General Authorization
        - Void of Authorization
        - General Currency Conversion
        - Bank Deposit to PP Account
        - General Card Deposit
        - General Credit Card Deposit
        - Reversal of General Account Hold
        - Cancellation of Hold for Dispute Resolution
        - Payment Release
        - Reserve Release
        - Fee Reversal
        - Debit Card Cash Back Bonus
    then: skip
  # The refund or reversal has a line of its own, which may be in another month's file.
  - {when: {Status: [Refunded, Partially Refunded, Reversed]}, then: paid}
  - {when: {Status: [Canceled, Cancelled]}, then: voided}
