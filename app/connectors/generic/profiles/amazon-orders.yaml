name: Amazon order report
source: Amazon
recognize: [order-id, order-item-id, purchase-date, item-price]
columns_vary: true
columns:
  order_id: order-id
  email: buyer-email
  transaction_at: purchase-date
  # item-price is for all the units of the line.
  line_amount:
    - item-price
    - item-tax
    - shipping-price
    - shipping-tax
    - gift-wrap-price
    - gift-wrap-tax
    - {column: item-promotion-discount, subtract: true}
    - {column: ship-promotion-discount, subtract: true}
  quantity: quantity-purchased
  currency: currency
  product_id: sku
  product_name: product-name
  tax: [item-tax, shipping-tax, gift-wrap-tax]
  shipping: shipping-price
  country: ship-country
