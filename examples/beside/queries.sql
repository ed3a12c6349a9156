-- name: latest public
SELECT o.id, p.name, o.quantity, o.status
FROM orders o JOIN product p ON p.id = o.product
ORDER BY o.id DESC LIMIT 10;

-- name: sales public
SELECT p.name, count(*) AS orders, sum(o.quantity * p.cents) / 100 AS revenue
FROM orders o JOIN product p ON p.id = o.product
GROUP BY p.id ORDER BY revenue DESC, p.id;
