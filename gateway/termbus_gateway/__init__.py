"""The gateway: the bus as HTTP, WebSockets and Server-Sent Events. It keeps no state about runs."""
