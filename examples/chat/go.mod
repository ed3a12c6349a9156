module chat

go 1.26.0

require (
	github.com/glebarez/sqlite v1.11.0
	github.com/golang-jwt/jwt/v5 v5.3.1
	gorm.io/gorm v1.31.2
)
