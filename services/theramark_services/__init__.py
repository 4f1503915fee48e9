"""The ways in to Theramark: gRPC services, the command line and a client. They convert and delegate."""
