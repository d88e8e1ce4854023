name: WooCommerce (WebToffee)
source: WooCommerce
recognize: [order_id, order_date, status, order_total, [refund_items, shipping_total, order_currency]]
columns_vary: true
columns:
  order_id: order_id
  # A guest has the id 0, and is known by email.
  customer_id: customer_id
  email: [billing_email, customer_email]
  transaction_at: order_date
  order_total: order_total
  currency: order_currency
  status: status
  # Each refund is written as amount:46.00|reason:...|date:...
  line_refunded: {column: refund_items, pattern: '(?:^|[;|])\s*amount:\s*([^|;]*)'}
  refunded_at: {column: refund_items, pattern: '\|date:(\d{4}-\d\d-\d\d[ T\d:]*)'}
  tax: tax_total
  shipping: shipping_total
  country: billing_country
rules:
  - {when: {status: [processing, wc-processing]}, then: paid}
  - {when: {status: [on-hold, wc-on-hold, checkout-draft, wc-checkout-draft]}, then: pending}
  - {when: {status: [cancelled, wc-cancelled, trash]}, then: voided}
