import{m as a,n as b,o as c}from"./chunk-RJWRT6F7.js";import"./chunk-VHQACWU6.js";import"./chunk-7Q4AWNS3.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
