import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { servicesIn } = await source('settings/service-variables')

const check = (title, rows) =>
  table(t, title, rows, text => {
    const variables = text.split(' ').map(pair => ({ name: pair.split('=', 1).join(), value: pair.slice(pair.indexOf('=') + 1) }))
    return servicesIn(new Map(variables.map(one => [one.name, one])))
      .flatMap(({ urls }) => urls.map(({ scheme, host, port = '*', name }) => `${scheme}://${host}:${port}${name ? `/${name}` : ''}`))
      .join(' ')
  })

check('a URL names an address and a database, and keeps no secret', [
  ['postgres://localhost:5432/shop', 'A=postgresql://user:secret@127.0.0.1/shop?password=secret'],
  ['mysql://db:*/shop', 'A=jdbc:mysql://db/shop'],
  ['redis://localhost:6379/0', 'A=redis://:secret@localhost'],
  ['redis://localhost:1/3', 'A=rediss://localhost:1?db=3'],
  ['mongodb://localhost:27017/test mongodb://localhost:27017/*', 'A=mongodb://localhost'],
  ['mongodb://a.x.invalid:*/shop mongodb://a-shard-*.x.invalid:*/shop', 'A=mongodb+srv://a.x.invalid/shop'],
  ['https://hooks.invalid:*', 'A=https://hooks.invalid/services/secret'],
  ['tcp://localhost:5672', 'A=amqp://user:secret@localhost/vhost'],
  ['tcp://db:1433/*', 'A=sqlserver://db;password=secret'],
  ['postgres://db:*/shop', 'A=postgres://user:12/se;c=ret@db/shop'],
  ['postgres://localhost:6000/shop', 'A=postgres://localhost/shop?port=6000'],
  ['', 'B=postgres://user:secret C=file:///a.db D=s3://bucket'],
])

check('a URL with no database takes it from a variable beside it', [
  ['mongodb://localhost:27017/shop', 'MONGODB_URI=mongodb://localhost MONGO_DB_NAME=shop'],
  ['mongodb://db:1/shop', 'MONGO_URL=mongodb://db:1 DB_NAME=shop'],
  ['redis://db:*/0', 'REDIS_URL=redis://db DB_NAME=a.db'],
])

check('variables with one prefix are the parts of one service', [
  ['postgres://db:5432/shop', 'DB_HOST=db DB_PORT=5432 DATABASE_NAME=shop DB_PASSWORD=secret'],
  ['tcp://localhost:6000/shop', 'APP_DB_HOST=::1 APP_DB_PORT=6000 APP_DB_NAME=shop APP_NAME=a'],
  ['mysql://localhost:3306/shop', 'DB_CONNECTION=mysql DB_DATABASE=shop'],
  ['postgres://localhost:5432/shop mysql://localhost:3306/shop mongodb://localhost:27017/shop', 'DB_NAME=shop'],
  ['postgres://localhost:5432/shop', 'PGHOST=/run/postgresql PGDATABASE=shop'],
  ['postgres://localhost:6000/shop', 'POSTGRES_DB=shop POSTGRES_PORT=6000'],
  ['redis://localhost:6379/0', 'REDIS_HOST=localhost'],
  ['redis://localhost:1/2', 'REDIS_PORT=1 REDIS_DB=2'],
  ['tcp://localhost:1025', 'SMTP_HOST=localhost SMTP_PORT=1025 SMTP_NAME=a'],
  ['redis://localhost:1/0 redis://localhost:1/2', 'REDIS_PORT=1 REDIS_CACHE_DB=2'],
  ['redis://localhost:1/2', 'REDIS_PORT=1 REDIS_DB_INDEX=2'],
  ['tcp://db:1/* postgres://db:1/shop', 'DB_HOST=db DB_PORT=1 POSTGRES_DB=shop'],
  ['tcp://a:1 tcp://b:2', 'KAFKA_BROKERS=a:1,b:2'],
])

check('these name no service', [
  ['', 'HOST=0.0.0.0 PORT=3000 METRICS_PORT=9000'],
  ['', 'SMTP_HOST=localhost'],
  ['', 'DB_CLIENT=sqlite3 DB_NAME=shop'],
  ['', 'LOGIN=admin:1234 APP_NAME=shop USE_DB=true DB_USER_NAME=a DB_TABLE_NAME=b'],
  ['', 'DB_HOST=localhost DB_PORT=none'],
])
