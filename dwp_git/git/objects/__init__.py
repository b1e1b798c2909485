"""Reading and making trees and commits."""
