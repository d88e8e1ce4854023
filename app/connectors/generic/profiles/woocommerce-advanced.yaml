name: WooCommerce (Advanced Order Export)
source: WooCommerce
recognize: [Order Number, Order Status, Order Date, Order Total Amount]
columns_vary: true
columns:
  order_id: Order Number
  email: Email (Billing)
  transaction_at: Order Date
  # The order's total and its refund repeat on each of its lines.
  order_total: Order Total Amount
  order_refunded: Order Refund Amount
  currency: [Currency, Order Currency]
  status: Order Status
  product_id: SKU
  product_name: Item Name
  tax: Order Total Tax Amount
  shipping: Order Shipping Amount
  coupon: Coupon Code
  country: Country Code (Billing)
rules:
  - {when: {Order Status: [processing, wc-processing]}, then: paid}
  - {when: {Order Status: [on hold, wc-on-hold, draft, wc-checkout-draft]}, then: pending}
  - {when: {Order Status: [cancelled, wc-cancelled, trash]}, then: voided}
