import{w as a}from"./chunk-KFEAEP4S.js";export{a as ChatApp};
